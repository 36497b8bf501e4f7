"""The grid: every op by type and mode, on fixed inputs."""
