# The makers' list prices in January 2027, in US dollars for a million tokens. docs/reference/budget.md names the sources.
models:
  claude-fable-5-2: {input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10}
  claude-fable-5-1: {input: 10, output: 50, cacheRead: 0.25, cacheWrite: 12.5}
  claude-fable-5: {input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5}
  claude-mythos-5-1: {input: 10, output: 50, cacheRead: 0.25, cacheWrite: 12.5}
  claude-mythos-5: {input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5}
  claude-opus-5-6: {input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5, tiers: {fast: 2}}
  claude-opus-5-5: {input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5, tiers: {fast: 2}}
  claude-opus-5: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25, tiers: {fast: 2}}
  claude-opus-4-8: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25, tiers: {fast: 2}}
  claude-opus-4-7: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25}
  claude-opus-4-6: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25}
  claude-opus-4-5: {input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25}
  claude-opus-4-1: {input: 15, output: 75, cacheRead: 1.5, cacheWrite: 18.75}
  claude-sonnet-5-6: {input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5}
  claude-sonnet-5-5: {input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5}
  claude-sonnet-5: {input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5}
  claude-sonnet-4-6: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75}
  claude-sonnet-4-5: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75}
  claude-sonnet-4: {input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75}
  claude-haiku-5-5: {input: 0.1, output: 0.5, cacheRead: 0.01, cacheWrite: 0.125, long: {above: 100000, input: 0.5, output: 2.5}}
  claude-haiku-4-5: {input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25}

  gpt-6.3-astra: {input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10, long: {above: 272000, input: 16, output: 60}, tiers: {fast: 2}}
  gpt-6.2-astra: {input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10, long: {above: 272000, input: 16, output: 60}, tiers: {fast: 2, ultrafast: 6}}
  gpt-6.2-sol: {input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5, long: {above: 272000, input: 4, output: 15}, tiers: {fast: 2, ultrafast: 6}}
  gpt-6.1-sol: {input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5, long: {above: 272000, input: 4, output: 15}, tiers: {fast: 2, ultrafast: 6}}
  gpt-6.1-terra: {input: 1, output: 5, cacheRead: 0.05, cacheWrite: 1.25, long: {above: 272000, input: 2, output: 7.5}, tiers: {fast: 2}}
  gpt-6-astra: {input: 10, output: 50, cacheRead: 1, cacheWrite: 12.5, long: {above: 272000, input: 20, output: 75}, tiers: {fast: 2, ultrafast: 6}}
  gpt-6-sol: {input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5, long: {above: 272000, input: 4, output: 15}, tiers: {fast: 2}}
  gpt-6-luna: {input: 0.1, output: 0.5, cacheRead: 0.01, cacheWrite: 0.125, long: {above: 272000, input: 0.2, output: 0.75}, tiers: {fast: 2}}
  gpt-5.6: {input: 4, output: 20, cacheRead: 0.4, cacheWrite: 5, long: {above: 272000, input: 8, output: 30}, tiers: {fast: 2}}
  gpt-5.6-sol: {input: 4, output: 20, cacheRead: 0.4, cacheWrite: 5, long: {above: 272000, input: 8, output: 30}, tiers: {fast: 2}}
  gpt-5.6-terra: {input: 2, output: 12, cacheRead: 0.2, cacheWrite: 2.5, long: {above: 272000, input: 4, output: 18}, tiers: {fast: 2}}
  gpt-5.6-luna: {input: 0.2, output: 1.2, cacheRead: 0.02, cacheWrite: 0.25, long: {above: 272000, input: 0.4, output: 1.8}, tiers: {fast: 2}}
  gpt-5.5: {input: 5, output: 30, cacheRead: 0.5, long: {above: 272000, input: 10, output: 45}, tiers: {fast: 2.5}}
  gpt-5.5-pro: {input: 30, output: 180, long: {above: 272000, input: 60, output: 270}}
  gpt-5.4: {input: 2.5, output: 15, cacheRead: 0.25, long: {above: 272000, input: 5, output: 22.5}, tiers: {fast: 2}}
  gpt-5.4-pro: {input: 30, output: 180, long: {above: 272000, input: 60, output: 270}}
  gpt-5.4-mini: {input: 0.75, output: 4.5, cacheRead: 0.075, tiers: {fast: 2}}
  gpt-5.4-nano: {input: 0.2, output: 1.25, cacheRead: 0.02}
  gpt-5.3-codex: {input: 1.75, output: 14, cacheRead: 0.175, tiers: {fast: 2}}
  gpt-5.2: {input: 1.75, output: 14, cacheRead: 0.175, tiers: {fast: 2}}
  gpt-5.2-codex: {input: 1.75, output: 14, cacheRead: 0.175}
  gpt-5.2-pro: {input: 21, output: 168}
  gpt-5.1: {input: 1.25, output: 10, cacheRead: 0.125, tiers: {fast: 2}}
  gpt-5.1-codex: {input: 1.25, output: 10, cacheRead: 0.125}
  gpt-5: {input: 1.25, output: 10, cacheRead: 0.125, tiers: {fast: 2}}
  gpt-5-codex: {input: 1.25, output: 10, cacheRead: 0.125}
  gpt-5-pro: {input: 15, output: 120}
  gpt-5-mini: {input: 0.25, output: 2, cacheRead: 0.025, tiers: {fast: 1.8}}
  gpt-5-nano: {input: 0.05, output: 0.4, cacheRead: 0.005}
  gpt-4.1: {input: 2, output: 8, cacheRead: 0.5, tiers: {fast: 1.75}}
  gpt-4.1-mini: {input: 0.4, output: 1.6, cacheRead: 0.1, tiers: {fast: 1.75}}
  gpt-4.1-nano: {input: 0.1, output: 0.4, cacheRead: 0.025, tiers: {fast: 2}}
  gpt-4o: {input: 2.5, output: 10, cacheRead: 1.25, tiers: {fast: 1.7}}
  gpt-4o-2024-05-13: {input: 5, output: 15, tiers: {fast: 1.75}}
  gpt-4o-mini: {input: 0.15, output: 0.6, cacheRead: 0.075, tiers: {fast: 1.67}}
  o3: {input: 2, output: 8, cacheRead: 0.5, tiers: {fast: 1.75}}
  o3-pro: {input: 20, output: 80}
  o4-mini: {input: 1.1, output: 4.4, cacheRead: 0.275, tiers: {fast: 1.82}}
  text-embedding-3-large: {input: 0.13, output: 0}
  text-embedding-3-small: {input: 0.02, output: 0}

  gemini-4-argon: {input: 2, output: 10, cacheRead: 0.1}
  gemini-3.8-flash: {input: 1.5, output: 7.5, cacheRead: 0.15}
  gemini-3.7-flash: {input: 1.5, output: 7.5, cacheRead: 0.15}
  gemini-3.6-flash: {input: 1.5, output: 7.5, cacheRead: 0.15}
  gemini-3.5-flash: {input: 1.5, output: 9, cacheRead: 0.15}
  gemini-3-flash: {input: 1.5, output: 9, cacheRead: 0.15} # Code Assist's name for gemini-3.5-flash
  gemini-3.5-flash-lite: {input: 0.3, output: 2.5, cacheRead: 0.03}
  gemini-3.1-pro-preview: {input: 2, output: 12, cacheRead: 0.2, long: {above: 200000, input: 4, output: 18}}
  gemini-3.1-pro-preview-customtools: {input: 2, output: 12, cacheRead: 0.2, long: {above: 200000, input: 4, output: 18}}
  gemini-3.1-flash-lite: {input: 0.25, output: 1.5, cacheRead: 0.025}
  gemini-3-pro-preview: {input: 2, output: 12, cacheRead: 0.2, long: {above: 200000, input: 4, output: 18}}
  gemini-3-flash-preview: {input: 0.5, output: 3, cacheRead: 0.05}
  gemini-2.5-pro: {input: 1.25, output: 10, cacheRead: 0.125, long: {above: 200000, input: 2.5, output: 15}}
  gemini-2.5-flash: {input: 0.3, output: 2.5, cacheRead: 0.03}
  gemini-2.5-flash-lite: {input: 0.1, output: 0.4, cacheRead: 0.01}
