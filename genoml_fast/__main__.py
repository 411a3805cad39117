from genoml_fast.cli import main

main()
