"""The daemon: API, pages, jobs and the specification store; and its client."""
