"""The user's side of the API. It imports none of the daemon's libraries."""
