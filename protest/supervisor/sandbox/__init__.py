"""Whatever loads a user's script happens here, in a child process with limits."""
