cudet_sources += files('merger.c', 'sightings.c', 'tiling.c')
