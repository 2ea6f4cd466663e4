"""What describes a pixel. Each kind gives ``(pixels, features)`` rows for flat indices into a slice."""
