"""Thin Prefect tasks around the engine's stages."""
