"""What users of 0.1.0 have stored or written must go on working."""
