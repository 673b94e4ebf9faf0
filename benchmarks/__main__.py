from validation._harness import ROOT, update_page

update_page("benchmarks", ROOT / "docs" / "benchmarks.md")
