"""`stretto compare`: Phase 4's checks, and more, on a change that anybody made."""
