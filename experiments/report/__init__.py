"""Results: from the lines of finished runs to statistics, claims, tables, plots and pages."""
