"""From stored runs to tables, statistics and sentences."""
