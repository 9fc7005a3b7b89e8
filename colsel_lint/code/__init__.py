"""Scripts and notebooks become Workflows, without being run."""
