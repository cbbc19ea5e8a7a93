"""The daemon over HTTP: the API, and the pages."""
