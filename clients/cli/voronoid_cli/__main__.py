from voronoid_cli.main import app

app(prog_name="voronoid")
