"""Plumbing that every layer may use: checks, limits of the machine, and safe files."""
