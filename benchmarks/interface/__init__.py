"""The time of every public function and command, at growing sizes, first call included."""
