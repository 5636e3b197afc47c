# password: CANARY-4kT9w
kind: Secret
stringData: {user: "é\"", 'key': 'it''s'}
data:
  run.sh: ZWNobyBvbmUKUEFTU1dPUkQ9Q0FOQVJZLTFhQjJjCg==
---
base: &db
  password: &word CANARY-9zR3v
  url: postgres://app:CANARY-5mN8p@db/app
copy: *db
env:
  - name: API_TOKEN
    value: !Ref token
script: |
  export SECRET_KEY=CANARY-2dF6g
  -----BEGIN PRIVATE KEY-----
  CANARY
  -----END PRIVATE KEY-----
folded: >-
  one
  two: [1, ~, yes]
