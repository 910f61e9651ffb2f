# The defaults themselves are in each stage's options.py. `python train.py --help` prints them all.
defaults:
  - schema
  - data: default
  - text: default
  - model: plda
  - _self_
  - experiment: null
  - sweep: null
  - override hydra/job_logging: none

hydra:
  # Hydra's copy of the config would put paths, and so perhaps names, into a folder meant for sharing.
  output_subdir: null
  job:
    chdir: false
  run:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
  callbacks:
    sweep:
      _target_: tdt_torch.commands.launch.MultirunWatcher
  help:
    template: |
      Topic detection and tracking in therapy conversations.

        tdt train [PATH] [key=value ...]          python train.py [key=value ...]
        tdt evaluate RUN [PATH] [key=value ...]   python evaluate.py run=RUN [key=value ...]
        tdt check PATH [key=value ...]
        tdt sample RUN SHEET [PATH] [key=value ...]
        tdt follow RUN [labels="A; B"] [data.roles=TABLE]
        tdt codebook

      Add -m and give a key several values (seed=0,1,2) for a sweep. hydra.run.dir=FOLDER says where
      a run is written, and --config-dir FOLDER adds your own experiment files.

      Presets, chosen as in experiment=paper:

      $APP_CONFIG_GROUPS
      Settings, changed as in model.latent_topics=30:

      $CONFIG
