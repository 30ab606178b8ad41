from soundstage.cli.main import main

main()
