"""``python -m exprlab``."""

from exprlab.cli import main

if __name__ == "__main__":
    main()
