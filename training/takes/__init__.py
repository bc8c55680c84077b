"""Trains the network that finds the taught sound in a take, on simulated untidy takes."""
