"""From a table or a file, and named options, to an answer. The command and the notebook calls share it."""
