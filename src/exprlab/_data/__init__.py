"""The data model: tables, their scale, genes and design, and results with their provenance."""
