{
  global: extern "C++" { atomcheck::api::*; };
  local: *;
};
