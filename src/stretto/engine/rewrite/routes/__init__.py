"""What lets a kernel hand its large calls to the GPU or to Trueno, and write telemetry."""
