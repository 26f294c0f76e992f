"""What model and campaign files store, by explicit names, and the migrations of old files."""
