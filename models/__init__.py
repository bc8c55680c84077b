"""What a sound is: encoders, event detectors, scene models and enrolment."""
