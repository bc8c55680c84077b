"""Code that makes encoders. Listening never imports it."""
