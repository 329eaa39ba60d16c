"""Making the runs that a store lacks, here or on a cluster."""
