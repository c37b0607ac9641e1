"""The release, for the layers that record it."""

VERSION = "0.2.0"
