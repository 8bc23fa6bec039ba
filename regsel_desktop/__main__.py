import sys

from regsel_desktop.launch import main

if __name__ == "__main__":
    sys.exit(main())
