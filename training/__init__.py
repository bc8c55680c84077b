"""Code that makes encoders, banks, calibrators and priors. Listening never imports it."""
