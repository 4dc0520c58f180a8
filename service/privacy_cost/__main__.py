import sys

# Absolute, since pool workers run this file by its path.
from privacy_cost.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
