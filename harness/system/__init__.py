"""What we need of the machine: child processes, files, the tools that we rely on, and the config file."""
