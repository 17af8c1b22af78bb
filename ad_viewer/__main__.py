import sys

from ad_viewer.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
