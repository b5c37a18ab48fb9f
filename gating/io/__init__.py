"""Tables, model files and innovation logs."""
