"""From a task to its vote matrices."""
