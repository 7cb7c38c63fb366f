from crimescape.cli.main import main

main()
