"""The traced code of a step, and the records that it reads and writes."""
