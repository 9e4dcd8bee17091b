from phasecast.cli import main

raise SystemExit(main())
