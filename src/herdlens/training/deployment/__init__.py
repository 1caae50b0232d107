"""From a finished run to files for other runtimes, each checked against its source."""
