# A nightly batch on the work pool `stretto`. prefect-worker.sh registers it. See docs/scheduling.md.
name: stretto

# Workers have Stretto installed, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /

deployments:
  - name: nightly
    entrypoint: stretto.flows.batch.batch
    parameters:
      fleet: "{{ $STRETTO_FLEET }}"
      batch_options: { out: "{{ $STRETTO_OUT }}" }
      scheduler: "{{ $STRETTO_SCHEDULER }}"
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool:
      name: stretto
