"""Reading users' files, writing results, and batch jobs that survive being killed."""
