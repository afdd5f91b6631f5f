"""`--propose`: asks a command of the user's for patches, and keeps those that are tested equal and timed faster."""
