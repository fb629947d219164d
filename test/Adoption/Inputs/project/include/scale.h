#pragma once

constexpr float scale = 1;
