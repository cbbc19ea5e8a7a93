"""Views of a run. Import the module that you need: some bring heavy libraries."""
