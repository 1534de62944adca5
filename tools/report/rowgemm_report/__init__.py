"""Turns the result files of rowgemm into one HTML page, and into CSV."""
