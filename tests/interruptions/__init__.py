"""Sends signals to real commands at seeded points, and checks what each leaves behind."""
