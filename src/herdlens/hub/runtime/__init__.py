"""Running a hub: its configuration, data folder, server, background work and backups."""
