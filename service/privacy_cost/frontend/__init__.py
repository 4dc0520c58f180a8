"""From a table or a file, and named options, to an answer. The command and the one-call functions share it."""
