"""Files in and out: opening them, the genomic formats, and tables."""
