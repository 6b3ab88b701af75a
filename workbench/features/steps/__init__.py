"""The steps. Each module holds some, as the recipe spells them and as they run."""
